namespace PvsPortal
{
    using System;
    using System.Text;

    // Windows' names are any 16-bit units. An Encoding would replace a lone surrogate, so names
    // are copied to and from bytes unit by unit.
    internal static class Text
    {
        public static string FromBytes(byte[] bytes, int offset, int length)
        {
            var units = new char[length / 2];
            Buffer.BlockCopy(bytes, offset, units, 0, units.Length * 2);
            return new string(units);
        }

        // As in the file list: what a line of UTF-8 cannot hold becomes a bar and four hex digits.
        public static string Escape(string name)
        {
            var escaped = new StringBuilder(name.Length);
            for (int i = 0; i < name.Length; i++)
            {
                char unit = name[i];
                if (char.IsSurrogatePair(name, i))
                {
                    escaped.Append(unit).Append(name[++i]);
                }
                else if (char.IsControl(unit) || char.IsSurrogate(unit) || unit == '|')
                {
                    escaped.Append('|').Append(((int)unit).ToString("X4"));
                }
                else
                {
                    escaped.Append(unit);
                }
            }
            return escaped.ToString();
        }

        public static string Hex(byte[] bytes)
        {
            return BitConverter.ToString(bytes).Replace("-", "").ToLowerInvariant();
        }
    }
}
