namespace PvsPortal
{
    using System;
    using System.Linq;

    // Self-relative security descriptors.
    internal static class Descriptor
    {
        const int Owner = 4, Group = 8, Sacl = 12, Dacl = 16; // where the header has each offset
        const int DaclPresent = 0x4, SaclPresent = 0x10, SelfRelative = 0x8000;
        const int DaclInheritance = 0x1400, SaclInheritance = 0x2800; // protected, auto-inherited
        const int AutoInherited = 0xC00;

        // Windows lays a descriptor out as it likes, so two are compared part by part.
        public static bool Same(byte[] one, byte[] other)
        {
            return one.SequenceEqual(other) || Parts(one) == Parts(other);
        }

        public static bool SameOwnerAndAccess(byte[] one, byte[] other)
        {
            return Sid(one, Owner) == Sid(other, Owner) && Entries(one, Dacl) == Entries(other, Dacl);
        }

        // Windows is given no length with a descriptor, so it must not point beyond its end.
        // It also drops the auto-inherited flags unless the two bits below them are set.
        public static byte[] ForWindows(byte[] descriptor)
        {
            Parts(descriptor);
            var copy = (byte[])descriptor.Clone();
            copy[3] |= (byte)((BitConverter.ToUInt16(copy, 2) & AutoInherited) >> 10);
            return copy;
        }

        static string Parts(byte[] descriptor)
        {
            int control = Word(descriptor, 2);
            Require(descriptor.Length >= 20 && (control & SelfRelative) != 0);
            string dacl = (control & DaclPresent) == 0 ? null : Entries(descriptor, Dacl);
            string sacl = (control & SaclPresent) == 0 ? null : Entries(descriptor, Sacl);
            // No DACL lets everyone in and an empty one nobody, but an empty SACL is as good as none.
            return string.Join(
                " ", Sid(descriptor, Owner), Sid(descriptor, Group),
                dacl == null ? "none" : (control & DaclInheritance) + ":" + dacl,
                string.IsNullOrEmpty(sacl) ? "none" : (control & SaclInheritance) + ":" + sacl);
        }

        static string Sid(byte[] descriptor, int field)
        {
            int start = BitConverter.ToInt32(descriptor, field);
            return start == 0 ? "" : Slice(descriptor, start, 8 + 4 * (Word(descriptor, start) >> 8));
        }

        static string Entries(byte[] descriptor, int field)
        {
            int start = BitConverter.ToInt32(descriptor, field);
            if (start == 0) return null;
            int size = Word(descriptor, start + 2), end = start + 8;
            for (int count = Word(descriptor, start + 4); count > 0; count--)
            {
                end += Word(descriptor, end + 2);
            }
            Require(end <= start + size && size <= descriptor.Length - start);
            return Slice(descriptor, start + 8, end - start - 8);
        }

        static int Word(byte[] descriptor, int offset)
        {
            Require(offset >= 0 && offset <= descriptor.Length - 2);
            return BitConverter.ToUInt16(descriptor, offset);
        }

        static string Slice(byte[] descriptor, int offset, int length)
        {
            Require(length <= descriptor.Length - offset);
            return Convert.ToBase64String(descriptor, offset, length);
        }

        static void Require(bool holds)
        {
            Surprise.Unless(holds, "the security descriptor is malformed");
        }
    }
}
