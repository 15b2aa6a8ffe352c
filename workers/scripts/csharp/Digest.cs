namespace PvsPortal
{
    using System;
    using System.IO;
    using System.Security.Cryptography;

    // The SHA-256 of a file, and of each of its pieces.
    internal sealed class Digest
    {
        // The provider is Windows' own code: faster than the managed class, and allowed under FIPS.
        static readonly HashAlgorithm Part = new SHA256CryptoServiceProvider();
        static readonly HashAlgorithm Whole = new SHA256CryptoServiceProvider();
        static readonly byte[] Block = new byte[1 << 20]; // a multiple of every piece size

        readonly BinaryWriter pieces = new BinaryWriter(new MemoryStream());
        int count;

        public long Size;
        public byte[] Sha256;

        // Only one at a time may be unfinished.
        public Digest()
        {
            Whole.Initialize();
        }

        public static byte[] Of(byte[] bytes)
        {
            return Part.ComputeHash(bytes);
        }

        // A `pieceSize` of zero gives no pieces.
        public static Digest Of(Entry file, int pieceSize)
        {
            var digest = new Digest();
            int length;
            do
            {
                length = file.Read(digest.Size, Block, Block.Length);
                digest.Add(Block, length);
                for (int start = 0; pieceSize > 0 && start < length; start += pieceSize)
                {
                    digest.AddPiece(Block, start, Math.Min(pieceSize, length - start));
                }
            }
            while (length == Block.Length);
            return digest.Finish();
        }

        public void Add(byte[] bytes, int length)
        {
            Whole.TransformBlock(bytes, 0, length, null, 0);
            Size += length;
        }

        public void AddPiece(byte[] bytes, int offset, int length)
        {
            pieces.Write(length);
            pieces.Write(Part.ComputeHash(bytes, offset, length));
            count++;
        }

        public Digest Finish()
        {
            Whole.TransformFinalBlock(Block, 0, 0);
            Sha256 = Whole.Hash;
            return this;
        }

        // No error, the size, the hash, and the number of pieces, each as its size and hash.
        public void WriteTo(BinaryWriter reply)
        {
            reply.Write(0);
            reply.Write(Size);
            reply.Write(Sha256);
            reply.Write(count);
            reply.Write(((MemoryStream)pieces.BaseStream).ToArray());
        }
    }
}
