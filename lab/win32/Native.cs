
namespace PvsPortal
{
    using System;
    using System.Collections.Generic;
    using System.IO;
    using System.Net.Sockets;
    using System.Runtime.InteropServices;

    // Takes the place of the product's class of imports, and forwards each call to bridge.py.
    internal static class Native
    {
        const uint BufferOverflow = 0x80000005;
        const int NotAllAssigned = 1300;
        static readonly IntPtr Token = new IntPtr(1);
        static readonly List<string> PrivilegeNames = new List<string>();
        static Socket bridge;
        static BinaryReader replies;
        static long number; // of the last reply
        static byte[] data;

        public static bool OpenProcessToken(IntPtr process, uint access, out IntPtr token)
        {
            token = Token;
            return true;
        }

        public static bool LookupPrivilegeValueW(string system, string name, out long luid)
        {
            luid = PrivilegeNames.Count;
            PrivilegeNames.Add(name);
            return true;
        }

        public static bool AdjustTokenPrivileges(
            IntPtr token, bool disableAll, ref TokenPrivilege state, int length, IntPtr previous,
            IntPtr previousLength)
        {
            uint status = Call("AdjustTokenPrivileges", PrivilegeNames[(int)state.Luid]);
            Marshal.SetLastPInvokeError(status == 0 ? 0 : NotAllAssigned);
            return true;
        }

        public static int RegLoadKeyW(IntPtr parent, string name, string file) =>
            RtlNtStatusToDosError(Call("RegLoadKey", name, file));

        public static int RegUnLoadKeyW(IntPtr parent, string name) =>
            RtlNtStatusToDosError(Call("RegUnLoadKey", name));

        public static int RtlNtStatusToDosError(uint status) =>
            status == 0 || Call("RtlNtStatusToDosError", status) != 0 ? (int)status : (int)number;

        public static uint NtClose(IntPtr handle) => handle == Token ? 0 : Call("NtClose", handle);

        public static uint NtQuerySecurityObject(
            IntPtr handle, uint parts, byte[] buffer, int length, out int needed) =>
            Fill(Call("NtQuerySecurityObject", handle, parts), buffer, length, out needed);

        public static uint NtSetSecurityObject(IntPtr handle, uint parts, byte[] descriptor) =>
            Call("NtSetSecurityObject", handle, parts, descriptor);

        public static uint NtOpenKeyEx(out IntPtr key, uint access, ref ObjectAttributes target, uint options) =>
            Opened(Call("NtOpenKeyEx", target.RootDirectory, NameOf(target), target.Attributes, access, options), out key);

        public static uint NtCreateKey(
            out IntPtr key, uint access, ref ObjectAttributes target, uint titleIndex,
            ref UnicodeString className, uint options, out uint disposition)
        {
            uint status = Call(
                "NtCreateKey", target.RootDirectory, NameOf(target), target.Attributes, access,
                TextOf(className), options);
            disposition = status == 0 ? data[0] : 0u;
            return Opened(status, out key);
        }

        public static uint NtQueryKey(IntPtr key, int kind, byte[] buffer, int length, out int needed) =>
            Fill(Call("NtQueryKey", key, kind), buffer, length, out needed);

        public static uint NtEnumerateKey(IntPtr key, int index, int kind, byte[] buffer, int length, out int needed) =>
            Fill(Call("NtEnumerateKey", key, index, kind), buffer, length, out needed);

        public static uint NtEnumerateValueKey(
            IntPtr key, int index, int kind, byte[] buffer, int length, out int needed) =>
            Fill(Call("NtEnumerateValueKey", key, index, kind), buffer, length, out needed);

        public static uint NtRenameKey(IntPtr key, ref UnicodeString name) => Call("NtRenameKey", key, TextOf(name));

        public static uint NtDeleteKey(IntPtr key) => Call("NtDeleteKey", key);

        public static uint NtFlushKey(IntPtr key) => Call("NtFlushKey", key);

        public static uint NtQueryValueKey(
            IntPtr key, ref UnicodeString name, int kind, byte[] buffer, int length, out int needed) =>
            Fill(Call("NtQueryValueKey", key, TextOf(name), kind), buffer, length, out needed);

        public static uint NtSetValueKey(
            IntPtr key, ref UnicodeString name, uint titleIndex, uint type, byte[] value, int length) =>
            Call("NtSetValueKey", key, TextOf(name), type, value[..length]);

        public static uint NtDeleteValueKey(IntPtr key, ref UnicodeString name) =>
            Call("NtDeleteValueKey", key, TextOf(name));

        public static uint NtCreateFile(
            out IntPtr file, uint access, ref ObjectAttributes target, out IoStatusBlock io,
            IntPtr allocationSize, uint attributes, uint share, uint disposition, uint options,
            IntPtr extendedAttributes, int extendedLength)
        {
            uint status = Call(
                "NtCreateFile", target.RootDirectory, NameOf(target), access, disposition, options,
                DescriptorAt(target.SecurityDescriptor));
            return Opened(Moved(status, 0, out io), out file);
        }

        public static uint NtQueryDirectoryFile(
            IntPtr folder, IntPtr signal, IntPtr callback, IntPtr context, out IoStatusBlock io,
            byte[] buffer, int length, int kind, bool single, IntPtr pattern, bool restart) =>
            Fill(Call("NtQueryDirectoryFile", folder, kind, length, restart), buffer, length, out io);

        public static uint NtQueryInformationFile(
            IntPtr file, out IoStatusBlock io, byte[] buffer, int length, int kind) =>
            Fill(Call("NtQueryInformationFile", file, kind), buffer, length, out io);

        public static uint NtSetInformationFile(
            IntPtr file, out IoStatusBlock io, byte[] buffer, int length, int kind) =>
            Moved(Call("NtSetInformationFile", file, kind, buffer[..length]), 0, out io);

        public static uint NtFsControlFile(
            IntPtr file, IntPtr signal, IntPtr callback, IntPtr context, out IoStatusBlock io,
            uint code, IntPtr input, int inputLength, byte[] buffer, int length) =>
            Fill(Call("NtFsControlFile", file, code), buffer, length, out io);

        public static uint NtReadFile(
            IntPtr file, IntPtr signal, IntPtr callback, IntPtr context, out IoStatusBlock io,
            byte[] buffer, int length, ref long offset, IntPtr lockKey) =>
            Fill(Call("NtReadFile", file, offset, length), buffer, length, out io);

        public static uint NtWriteFile(
            IntPtr file, IntPtr signal, IntPtr callback, IntPtr context, out IoStatusBlock io,
            byte[] buffer, int length, ref long offset, IntPtr lockKey) =>
            Moved(Call("NtWriteFile", file, offset, buffer[..length]), length, out io);

        public static uint NtFlushBuffersFile(IntPtr file, out IoStatusBlock io) =>
            Moved(Call("NtFlushBuffersFile", file), 0, out io);

        // Once for each command, since host.ps1 closes it after one.
        static void Connect()
        {
            bridge = new Socket(AddressFamily.Unix, SocketType.Stream, ProtocolType.Unspecified);
            bridge.Connect(new UnixDomainSocketEndPoint(Environment.GetEnvironmentVariable("LAB_SOCKET") + ".win32"));
            replies = new BinaryReader(new BufferedStream(new NetworkStream(bridge)));
            ((List<IDisposable>)AppDomain.CurrentDomain.GetData("LabSockets")).Add(bridge);
        }

        static uint Call(params object[] items)
        {
            var request = new MemoryStream();
            var writer = new BinaryWriter(request);
            writer.Write(0);
            foreach (object item in items)
            {
                byte[] bytes = item is string text ? MemoryMarshal.AsBytes(text.AsSpan()).ToArray() : item as byte[];
                writer.Write(item is string ? 's' : bytes != null ? 'b' : 'n');
                writer.Write(bytes?.Length ?? (item is IntPtr handle ? handle.ToInt64() : Convert.ToInt64(item)));
                if (bytes != null) writer.Write(bytes);
            }
            request.Position = 0;
            writer.Write((int)request.Length - 4);
            if (bridge == null || bridge.SafeHandle.IsClosed) Connect();
            bridge.Send(request.GetBuffer(), (int)request.Length, SocketFlags.None);
            uint status = replies.ReadUInt32();
            number = replies.ReadInt64();
            data = replies.ReadBytes(replies.ReadInt32());
            return status;
        }

        static uint Opened(uint status, out IntPtr handle)
        {
            handle = new IntPtr(number);
            return status;
        }

        static uint Moved(uint status, int length, out IoStatusBlock io)
        {
            io = new IoStatusBlock { Information = new IntPtr(length) };
            return status;
        }

        static uint Fill(uint status, byte[] buffer, int length, out int needed)
        {
            needed = data.Length;
            if (needed > length) return BufferOverflow;
            data.CopyTo(buffer, 0);
            return status;
        }

        // A file call does not say how much room it would have needed.
        static uint Fill(uint status, byte[] buffer, int length, out IoStatusBlock io) =>
            Moved(Fill(status, buffer, length, out int needed), needed > length ? 0 : needed, out io);

        static string NameOf(ObjectAttributes target) =>
            TextOf(Marshal.PtrToStructure<UnicodeString>(target.ObjectName));

        static string TextOf(UnicodeString text) => Marshal.PtrToStringUni(text.Buffer, text.Length / 2);

        // A descriptor ends where the last of its owner, group, SACL and DACL does.
        static byte[] DescriptorAt(IntPtr start)
        {
            if (start == IntPtr.Zero) return new byte[0];
            int end = 20;
            for (int field = 4; field < 20; field += 4)
            {
                int at = Marshal.ReadInt32(start, field);
                int size = field < 12 ? 8 + 4 * Marshal.ReadByte(start, at + 1) : Marshal.ReadInt16(start, at + 2);
                if (at != 0) end = Math.Max(end, at + size);
            }
            var descriptor = new byte[end];
            Marshal.Copy(start, descriptor, 0, end);
            return descriptor;
        }
    }
}
